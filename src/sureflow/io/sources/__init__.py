"""Runs of frames: videos, TIFF stacks, folders of images and cameras."""
