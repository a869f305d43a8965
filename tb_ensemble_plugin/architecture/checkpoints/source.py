from tb_ensemble_plugin.architecture.keras.source import find_archive as find

__all__ = ["find"]
