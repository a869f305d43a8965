import json
import pickle

import pytest
from sklearn.ensemble import RandomForestClassifier

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.logs.masking import MASK, masked
from tests.events import log_hparams, train

SECRET = "hunter2hunter"
RANDOM = "Zq81Lm0Xw7Tt5Rr3Pp9Kk2Jj4Hh6Gg8Ff0Dd"

SECRETS = [
    *({name: SECRET} for name in ("api_key", "apiKey", "APIKEY", "WANDB_API_KEY", "hf-token", "token", "db.Password")),
    *(
        {name: SECRET}
        for name in ("aws_secret_access_key", "clientSecret", "db_pass", "slack_webhook_url", "authtoken")
    ),
    {"wandb": {"key": SECRET}},
    {"credentials": {"me": [SECRET]}},
    {"api_keys": [SECRET]},
    {"loggers": [{"name": "comet", "api_key": SECRET}]},
    {"env": [{"name": "HF_TOKEN", "value": SECRET}]},
    {"token": {"value": SECRET}},
    {"argv": ["train.py", "--api-key", SECRET, "--lr", "0.1"]},
    {"overrides": [f"logger.api_key={SECRET}"]},
    {"command": f"python train.py --hf_token {SECRET} --lr 0.1"},
    {"args": f"Namespace(lr=0.1, password='my {SECRET}')"},
    {"logger": json.dumps({"auth": {"user": "me", "word": SECRET}})},
    {"headers": f"Authorization: Bearer {SECRET}"},
    {"db": f"postgresql://me:{SECRET}@host/runs"},
    {"db": f"redis://:p@ss/{SECRET}@host"},
    {"db": f"Server=host;Pwd={SECRET};"},
    {"data": f"https://host/x.zip?sv=2020&sig={SECRET}"},
    {"data": f"https://host/x.zip?X-Amz-Signature={SECRET}&part=1"},
    {"repo": f"https://{RANDOM}@host/x.git"},
    {"my_key": RANDOM},
    *({"note": f"use {prefix}{RANDOM}"} for prefix in ("hf_", "sk-", "sk-proj-", "ghp_", "xoxb-", "glpat-", "AIza")),
    {"pem": f"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}\n"},
]
ORDINARY = {
    "max_tokens": 512,
    "tokenizer": "bert-base-uncased",
    "sort_key": "val_top5_accuracy",
    "eos_token": "</s>",
    "pad_token_id": 0,
    "token_pooling": "mean",
    "use_auth_token": True,
    "hub_token": None,
    "key_dim": 64,
    "secret_size": 100,
    "forward_pass": "fused",
    "author": "someone",
    "model": "hf_bert_base_uncased_finetuned",
    "task": "mask-rcnn-resnet50-fpn-3x-coco",
    "commit": "0123456789abcdef0123456789abcdef01234567",
    "data": "https://host:8080/sets/a@2.zip?version=3",
    "callback": "Checkpoint(key='val_loss', max_tokens=5)",
}


@pytest.mark.parametrize("settings", SECRETS, ids=str)
def test_a_secret_is_masked_by_its_name_or_its_shape(settings):
    text = json.dumps(masked(settings))
    assert MASK in text and SECRET not in text and RANDOM not in text


def test_ordinary_settings_and_the_rest_of_a_text_stay():
    assert masked(ORDINARY) == ORDINARY
    assert masked(f"postgresql://me:{SECRET}@host/runs") == f"postgresql://me:{MASK}@host/runs"


@pytest.fixture
def project(tmp_path):
    for lr in (1, 2, 3):
        for seed in (0, 1):
            folder = tmp_path / f"lr{lr}/seed{seed}"
            own = {"hf_token": f"{SECRET}{lr}", "misc": f"hf_{RANDOM}{lr}"} if seed else {"hf_token": ""}
            log_hparams(train(folder, [2, lr + seed / 10]), lr=lr, seed=seed, **own)
            (folder / "hparams.yaml").write_text(f"db: mysql://me:{SECRET}{seed}@host\nclient: Initech\n")
            (folder / ".hydra").mkdir()
            (folder / ".hydra/config.yaml").write_text(
                f"wandb:\n  key: {SECRET}{lr}{seed}\nout_dir: /home/someone/runs/{lr}{seed}\n"
            )
    return tbe.load(tmp_path)


def test_a_secret_neither_shows_nor_parts_repeats_nor_explains_a_score(project):
    found = project.compare(fold=True).to_dict()
    assert SECRET not in json.dumps(found) and RANDOM not in json.dumps(found)
    assert [group["n"] for group in found["folded"]] == [2, 2, 2]
    assert [effect["names"] for effect in found["sweeps"][0]["effects"]] == [["lr"]]


def test_a_report_holds_no_secret_no_home_folder_and_no_setting_that_its_pages_hide(project, tmp_path):
    project.report(tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text()
    assert "~/runs/21" in text
    assert [word for word in (SECRET, RANDOM, "someone", "Initech") if word in text] == []


def test_a_report_keeps_the_settings_of_a_forest_which_its_page_shows(tmp_path):
    forest = RandomForestClassifier(2, max_depth=7).fit([[0], [1]], [0, 1])
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(forest))
    tbe.load(tmp_path).report(tmp_path / "report.html")
    assert '"max_depth":"7"' in (tmp_path / "report.html").read_text()
