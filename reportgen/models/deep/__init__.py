"""The adapters of PyTorch and transformers models. Imported only when one arrives."""
