"""The Python package in a real Jupyter kernel, and what its results look like in a browser."""

import nbformat
from harness.browser import chromium
from playwright.sync_api import expect

CELLS = [
    "import ttmem\nttmem.enable()",
    "import kit\nalloc = kit.allocator(kit.open_mesh())",
    'with ttmem.scope("<prefill>"), ttmem.measure() as m:\n    weights = alloc(24 * kit.MIB)\nm',
    "cache = alloc(13 * kit.GIB)",
    "ttmem.last_failure()",
    "ttmem.report()",
]

# The kernel is this Python, on a Unix socket in the test's folder.
EXECUTE = """
    import nbclient, nbformat, traitlets.config
    notebook = nbformat.read("model.ipynb", as_version=4)
    config = traitlets.config.Config({"KernelManager": {"transport": "ipc", "ip": "kernel"}})
    nbclient.NotebookClient(notebook, config=config, allow_errors=True, startup_timeout=200).execute()
    nbformat.write(notebook, "model.ipynb")
"""


def test_notebook(host, mock_python):
    path = host.folder / "model.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS))), path)
    mock_python(host.script(EXECUTE), env={"HOME": host.folder, "TMPDIR": host.folder})
    outputs = [output for cell in nbformat.read(path, as_version=4).cells for output in cell.outputs]
    measurement, error, failure, report = (each for each in outputs if each.output_type != "stream")

    assert "dram=Measured(start_bytes=0, peak_bytes=25165824," in measurement.data["text/plain"]
    assert "Out of Memory" in error.evalue
    assert "cache = alloc(13 * kit.GIB)" in failure.data["text/plain"]
    assert not list(host.folder.glob("ipykernel_*"))
    with chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(120_000)
        errors = []
        page.on("pageerror", errors.append)
        page.set_content("".join(each.data["text/html"] for each in (measurement, report)))
        assert page.get_by_role("row", name="DRAM").inner_text().split("\t") == ["DRAM", "0 B"] + 3 * [
            "24.0 MiB"
        ]
        expect(page.frame_locator("iframe").locator("body")).to_contain_text("<prefill>", timeout=120_000)
        page.frame_locator("iframe").get_by_role("link", name="Role").click()
        expect(page.frame_locator("iframe").locator(".moment .held th").first).to_have_text("Role")
        assert errors == []
