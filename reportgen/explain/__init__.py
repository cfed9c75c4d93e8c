"""Explains the model: SHAP and LIME in the user's own columns and words."""
