"""Sign segmentation, phonological description, dictionary lookup and search by example, on tracks."""
