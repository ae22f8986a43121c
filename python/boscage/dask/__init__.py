"""Training on a Dask cluster, with the same model as on one machine."""

from boscage._extras import needing

with needing("dask[array,dataframe,distributed]", "boscage.dask"):
    from boscage.dask._estimators import BoscageClassifier, BoscageRegressor

__all__ = ["BoscageClassifier", "BoscageRegressor"]

BoscageClassifier.__module__ = BoscageRegressor.__module__ = __name__
