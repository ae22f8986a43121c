"""SHAP values, and trees in the user's terms."""
