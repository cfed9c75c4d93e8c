"""Takes PyTorch and transformers models. Imported only when one arrives."""
