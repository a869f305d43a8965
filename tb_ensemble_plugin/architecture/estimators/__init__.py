"""Boosters in their own formats, and estimators of scikit-learn's kind, live or pickled."""
