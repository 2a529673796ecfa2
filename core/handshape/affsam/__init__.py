"""Aff-SAM: the affine-invariant shape-appearance model of Roussos et al. (JMLR 14, 2013).

`images` builds shape-appearance (SA) images, `training` learns a `model` from them, `fitting` fits it
under the priors that `dynamics` predicts, and `sicp` is the compiled solver. docs/method.md maps
each equation to its code.
"""
