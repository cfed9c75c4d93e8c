"""Words and draws finished results."""
