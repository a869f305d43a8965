"""The names of the files, other than event files, that can describe a model."""

import re

ADANET_ARCHITECTURE = re.compile(r"architecture-(\d{1,4})\.(json|txt)")
ADANET_TRAINED = re.compile(r"(t\d{1,4}_.+)\.json")
CHECKPOINT = re.compile(r"(.*\.ckpt-\d+|variables)\.(index|meta|data-\d{5}-of-\d{5})")
SAVED_MODELS = ("saved_model.pb", "saved_model.pbtxt")
TEXT_GRAPH = "graph.pbtxt"
GRAPH = re.compile("|".join(map(re.escape, (*SAVED_MODELS, TEXT_GRAPH))))
WEIGHTS = re.compile(r"[^.].*\.(safetensors|pth?|th|ckpt|bin|tar|pkl|h5|hdf5|keras)")
WEIGHTS_CONFIG = re.compile(r"(adapter_)?config\.json")
