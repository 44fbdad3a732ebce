"""What the end-to-end tests share: models, references and a way to call weft."""
