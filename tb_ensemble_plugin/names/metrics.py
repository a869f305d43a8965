"""What a metric's name says: which way is better, and how much it tells."""

from __future__ import annotations

import functools
import re
from typing import Literal

Goal = Literal["min", "max"]

SYNONYMS = {"acc": "accuracy", "lr": "learning_rate", "gradient": "grad", "losses": "loss"}
_LOWER_IS_BETTER = frozenset(
    {"loss", "error", "err", "mse", "mae", "rmse", "mape", "msle", "nll", "perplexity", "ppl", "wer", "cer", "fid"}
    | {"crossentropy", "cost", "ece", "brier", "bpc", "logloss", "mlogloss", "merror", "rmsle", "lpips", "kid", "eer"}
    | {"errors", "xent", "ce", "bce", "smape", "rmsd", "epe", "mpjpe", "chamfer", "hausdorff", "hd95", "bpd", "bpb"}
)
_HIGHER_IS_BETTER = frozenset(
    {"accuracy", "auc", "auroc", "auprc", "f1", "f1score", "precision", "recall", "iou", "miou", "dice", "map", "ap"}
    | {"bleu", "rouge", "rouge1", "rouge2", "rougel", "r2", "reward", "return", "psnr", "ssim", "score", "ndcg", "mrr"}
    | {"top1", "top5", "acc1", "acc5", "map50", "mcc", "correlation", "pearson", "spearman", "likelihood", "match"}
    | {"rew", "rewards", "returns", "fitness", "success", "ap50", "ap75", "pq", "aucpr", "jaccard", "kappa", "elo"}
    | {"accuracies", "accu", "prec", "dsc", "fscore", "fbeta", "sensitivity", "specificity", "rocauc", "aupr"}
    | {"cider", "meteor", "pesq", "stoi", "sdr", "winrate"}
)
SCORE_WORDS = _LOWER_IS_BETTER | _HIGHER_IS_BETTER | {"acc", "losses"}
_SAID_IN_ONE_WORD = {
    re.compile(rf"\b({pattern})\b"): word
    for pattern, word in {
        r"cross entropy": "crossentropy",
        r"neg(ative)? (log )?likelihood": "nll",
        r"r squared": "r2",
        r"top [15]": "top1",
        r"win rate": "winrate",
        r"(dice|jaccard|iou) coef": "dice",  # Any other coefficient is a setting.
        r"[a-z]loss|(loss|err)[dg]": "loss",
        r"(macro|micro)f1": "f1",
    }.items()
}
_ABOUT_THE_JOB = re.compile(r"^overall_loss$|runtime|per_second|/sec$|total_flos")
_NEITHER_IS_BETTER = frozenset({"scale", "weight", "coef", "time", "std"})
_LOSS_WORDS = frozenset({"loss", "cost", "logloss", "mlogloss"})
_WHOLE_WORDS = frozenset(
    {"total", "all", "sum", "overall", "combined", "mean", "avg", "average", "metrics", "data", "on", "set"}
)
_PLAYERS = frozenset(
    {"d", "g", "dis", "disc", "discriminator", "gen", "generator", "adv", "adversarial", "critic", "actor", "policy"}
)
REWARD = re.compile(r"(^|[/_])(rew|rewards?|returns?)($|[/_])")


@functools.lru_cache(maxsize=1 << 16)
def goal_of(metric: str) -> Goal | None:
    """Whether lower or higher is better, as far as the name says."""
    text = re.sub(r"[^a-z0-9]+", " ", metric.lower())
    for pattern, word in _SAID_IN_ONE_WORD.items():
        text = pattern.sub(word, text)
    # A number may follow, as in `loss2` and `bleu4`.
    words = {SYNONYMS.get(bare, bare) for word in text.split() for bare in (word, word.rstrip("0123456789"))}
    if words & _NEITHER_IS_BETTER:
        return None
    if words & _LOWER_IS_BETTER or {"negative", "likelihood"} <= words:
        return "min"
    return "max" if words & _HIGHER_IS_BETTER else None


def is_total_loss(metric: str) -> bool:
    """`loss`, `loss/total` and `cost` are; `box_loss` is one term of it."""
    words = set(re.split(r"[/_]", metric))
    return bool(words & _LOSS_WORDS) and words <= _LOSS_WORDS | _WHOLE_WORDS and not is_about_the_job(metric)


def is_a_players_loss(metric: str) -> bool:
    """That of one side in a game, as in a GAN or an actor and its critic. It falls when the other side does badly."""
    words = set(re.split(r"[/_]", metric))
    return bool(words & _LOSS_WORDS and words & _PLAYERS)


def is_about_the_job(metric: str) -> bool:
    return bool(_ABOUT_THE_JOB.search(metric))


@functools.lru_cache(maxsize=1 << 16)
def metric_rank(metric: str) -> tuple[int, str]:
    """Sorts the most telling metrics first."""
    tiers = (metric == "loss", is_total_loss(metric), metric == "accuracy", goal_of(metric) is not None, True)
    return len(tiers) if is_about_the_job(metric) else tiers.index(True), metric
