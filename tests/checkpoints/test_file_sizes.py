"""The size of one copy of a model, from file names and sizes alone."""

from scraper.checkpoints.file_sizes import copy_bytes


def test_files_in_a_sub_folder_are_no_part_of_the_copy():
    below = {"original/model.safetensors": 9000, "vision/model.safetensors": 700}
    assert copy_bytes({"model.safetensors": 5000} | below) == 5000
    assert copy_bytes(below, expected=9000) is None
