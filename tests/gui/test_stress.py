from tests.gui.stress import growth, random_actions


def test_random_actions_leave_what_python_gives(start, tmp_path):
    random_actions(tmp_path, seed=1, actions=400)


def test_memory_does_not_grow_with_the_images_opened(start, tmp_path):
    assert growth(tmp_path, images=40) < 40
