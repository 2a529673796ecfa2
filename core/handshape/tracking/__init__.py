"""Tracks both hands through a video.

In each frame, `scene` finds cuts, black bars and motion, `scheduling` decides whether `detection` runs,
`signer_selection` tracks the faces, `candidates` segments and scores possible hands, `association` assigns them to the
two sides jointly, and `hand_fitting` fits Aff-SAM to each masked `observation`. `tracker` runs these geometry stages
causally, and `offline` refines their results. `pipeline` adds `embedding` and `labeling`, and `signers` runs all of it
for each person in view.
"""
