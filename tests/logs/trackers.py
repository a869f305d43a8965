"""The real W&B and MLflow, kept offline, with their telemetry and error reports off."""

import contextlib


def offline(home):
    """The environment that must be set before either is imported."""
    folders = {f"WANDB_{name}_DIR": str(home) for name in ("CONFIG", "CACHE", "DATA")}
    return folders | {
        "WANDB_MODE": "offline",
        "WANDB_ERROR_REPORTING": "false",
        "WANDB_SILENT": "true",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_ALLOW_FILE_STORE": "true",
        "DO_NOT_TRACK": "true",
    }


@contextlib.contextmanager
def wandb_service():
    import wandb

    try:
        yield
    finally:
        wandb.teardown()


def wandb_run(folder, name, **options):
    import wandb

    quiet = {f"x_disable_{part}": True for part in ("meta", "stats", "machine_info")}
    settings = wandb.Settings(console="off", disable_git=True, disable_code=True, x_save_requirements=False, **quiet)
    return wandb.init(dir=folder, project="digits", name=name, mode="offline", settings=settings, **options)


def mlflow_client(address):
    import mlflow

    return mlflow.MlflowClient(address)
