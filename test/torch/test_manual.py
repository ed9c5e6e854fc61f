"""The pages of the manual that use PyTorch are true."""

import pytest

import manual


@pytest.mark.parametrize("page", manual.list_pages(with_torch=True), ids=manual.name_page)
def test_a_page_shows_what_its_examples_print(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    manual.check_page(page)
