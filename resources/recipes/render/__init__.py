"""A software renderer of a rigged signer, with ground-truth masks, joints and labels.

Lengths are in decimetres. The signer faces +z, with y up and the signer's left at +x.
"""
