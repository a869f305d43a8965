"""The names of the files, other than event files, that can describe a model."""

from tb_ensemble_plugin.patterns import regex

ADANET_ARCHITECTURE = regex(r"architecture-(\d{1,4})\.(json|txt)")
ADANET_TRAINED = regex(r"(t\d{1,4}_.+)\.json")
CHECKPOINT = regex(r"(.*\.ckpt-\d+|variables)\.(index|meta|data-\d{5}-of-\d{5})")
SAVED_MODELS = ("saved_model.pb", "saved_model.pbtxt")
TEXT_GRAPH = "graph.pbtxt"
GRAPH = regex(r"[^.].*\.(pb|pbtxt)")
WEIGHTS = regex(r"[^.].*\.(safetensors|pth?|th|ckpt|bin|tar|pkl|h5|hdf5|keras)")
WEIGHTS_CONFIG = regex(r"(adapter_)?config\.json")

_NEVER_A_MODEL = (
    r"png|jpe?g|gif|bmp|tiff?|webp|svg|eps|pdf|ico|dcm|nii|exr|mp[34]|wav|flac|ogg|avi|mov|mkv|webm|ply|obj|stl|ttf"
    r"|py[cidx]?|ipynb|[ch](pp)?|cu|cs|r|m|jl|rs|go|java|[jt]sx?|map|css|html?|sh|bat|ps1|so|dll|o|a|exe|whl|lock"
    r"|md|rst|tex|docx?|pptx?|xlsx?|ods|[ct]sv|jsonl|ndjson|xml|ya?ml|toml|ini|cfg|conf|env|log|out|err|npy|npz|mat"
    r"|parquet|feather|arrow|tfrecords?|db|sqlite3?|wandb|7z|rar|zst|tgz|tmp|temp|part(ial)?|gstmp|crdownload|bak"
    r"|gguf|tflite|msgpack|pdparams|caffemodel|mlmodel|nemo|skops|mojo|pmml|pb|pbtxt|data-\d+-of-\d+|sagemaker-\w+"
)
_COMMON = r"txt|json|meta|dat|data|gz|bz2|xz|\d+"
_OF_A_MODEL = (
    r"model|che?c?k_?p(oin)?t|weight|epoch|fold|best|last|final|net|cnn|mlp|policy|agent|actor|critic|lgb|gbm|xgb|boost"
    r"|bst|tree|forest|clf|classif|regress|rank|ensemble|stack|pipe|seed|cat(?![a-z])|(?<![a-z])(cb|rf)(?![a-z])"
)
MAYBE_A_MODEL = regex(
    rf"(?i:(?!\.|.*(tfevents|~$)|.*\.({_NEVER_A_MODEL})$)(.*\.(?!({_COMMON})$)[^.]+|.*({_OF_A_MODEL}).*))"
)
"""Only its first bytes tell. With no suffix, or with one that much else has, the name must hint at a model."""
IN_A_FOLDER_OF_MODELS = regex(r"(?i)(model|boost|lgb|gbm|xgb|fold)[^/]*/[^/.][^/]*\.(txt|json)$")
"""A booster's file may be called `churn.json`, if its folder gives the hint."""
