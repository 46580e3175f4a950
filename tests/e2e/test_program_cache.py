"""What cached programs keep, and that each cure which ttmem names works."""

import pytest

CONVOLUTIONS = """
    from kit import *
    size, cure = int(sys.argv[1]), sys.argv[2:]
    mesh = ttnn.open_device(device_id=0, l1_small_size=size)
    for side in range(32, 52, 2):
        x = ttnn.empty((1, side, side, 32), ttnn.bfloat16, ttnn.ROW_MAJOR_LAYOUT, mesh)
        ttnn.conv2d(  # convolves
            input_tensor=x, weight_tensor=ttnn.zeros((32, 32, 3, 3), dtype=ttnn.bfloat16), device=mesh,
            in_channels=32, out_channels=32, batch_size=1, input_height=side, input_width=side,
            kernel_size=(3, 3), stride=(1, 1), padding=(1, 1),
            conv_config=ttnn.Conv2dConfig(config_tensors_in_dram="config_tensors_in_dram" in cure),
        )
        if "clear_program_cache" in cure:
            mesh.clear_program_cache()
"""
COLLECTIVE = """
    from kit import *
    ttnn.set_fabric_config(ttnn.FabricConfig.FABRIC_1D)
    mesh = open_mesh(1, 2, l1_small_size=1024 if "l1_small_size" in sys.argv else 0)
    alloc = allocator(mesh)
    first = alloc(64 * 700 * KIB, "l1")
    ttnn.all_gather(ttnn.empty((1, 1, 32, 256), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh), dim=3)  # gathers
    del first
    if "clear_program_cache" in sys.argv:
        mesh.clear_program_cache()
    alloc(64 * 1000 * KIB, "l1")
"""


def advice(failure):
    return {each["type"]: each["text"] for each in failure["advice"]}


def test_tables_that_fill_l1_small(host):
    (failure,) = host.record(CONVOLUTIONS, 1024, status=1)["failures"]
    assert (failure["verdict"], failure["kind"], failure["role"]) == ("full", "l1_small", "program_cache")
    assert [(each["role"], each["site"]["line"]) for each in failure["holders"]] == [
        ("program_cache", host.line("convolves"))
    ]
    assert advice(failure).keys() == {"program_cache", "region"}
    for cure in ("config_tensors_in_dram", "clear_program_cache"):
        assert cure in advice(failure)["program_cache"]
        assert host.record(CONVOLUTIONS, 1024, cure)["failures"] == []


def test_the_needed_l1_small_works_and_one_step_less_fails(host):
    setting = host.record(CONVOLUTIONS, 65536)["settings"]["l1_small_size"]
    assert (setting["given"], setting["at_least"]) == (65536, False)
    assert host.record(CONVOLUTIONS, setting["needed"])["failures"] == []
    (failure,) = host.record(CONVOLUTIONS, setting["needed"] - 32, status=1)["failures"]
    assert f"l1_small_size={setting['needed']} " in advice(failure)["region"]


def test_no_l1_small_at_all(host):
    (failure,) = host.record(CONVOLUTIONS, 0, status=1)["failures"]
    assert failure["banks"] is None and "l1_small_size=" in advice(failure)["region"]
    assert "opened with no L1_SMALL" in host.ttmem("why", "run.ttmem").stdout


def test_semaphores_that_split_l1(host):
    (failure,) = host.record(COLLECTIVE, board="n300", status=1)["failures"]
    assert failure["verdict"] == "fragmented"
    assert {(each["role"], each["site"]["line"]) for each in failure["blockers"]} == {
        ("program_cache", host.line("gathers"))
    }
    for cure in ("l1_small_size", "clear_program_cache"):
        assert cure in advice(failure)["program_cache"]
        assert host.record(COLLECTIVE, cure, board="n300")["failures"] == []


@pytest.mark.parametrize("cure", [None, "padding", "clear_program_cache"])
def test_growing_binaries_are_the_caches_and_not_the_lines(host, cure):
    source = """
        from kit import *
        mesh = open_mesh()
        weights = ttnn.empty((64, 64), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)
        for tiles in range(1, 41):
            rows = 32 * (40 if "padding" in sys.argv else tiles)
            ttnn.matmul(ttnn.empty((rows, 64), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh), weights)  # multiplies
            if "clear_program_cache" in sys.argv:
                mesh.clear_program_cache()
    """
    host.record(source, cure)
    leaks = host.json("leaks", "run.ttmem")["leaks"]
    assert [(each["role"], each["site"]["line"]) for each in leaks] == [
        ("program_cache", host.line("multiplies"))
    ] * (cure is None)
    assert all("padding" in each["advice"] and "clear_program_cache" in each["advice"] for each in leaks)


def test_the_role_is_exactly_what_clearing_the_cache_frees(host):
    source = """
        from kit import *
        ttnn.set_fabric_config(ttnn.FabricConfig.FABRIC_1D)
        mesh = open_mesh(1, 2, l1_small_size=32 * KIB)
        x = ttnn.ones((1, 1, 64, 256), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)
        image = ttnn.empty((1, 1, 32 * 32, 32), ttnn.bfloat16, ttnn.ROW_MAJOR_LAYOUT, mesh)
        cores = ttnn.CoreRangeSet({ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(1, 1))})
        kept = [
            ttnn.all_gather(x, dim=3), ttnn.reduce_scatter(x, dim=3), ttnn.softmax(x),
            ttnn.reshape(x, (1, 1, 128, 128)),
            ttnn.topk(x, 32), ttnn.sum(x, 3), ttnn.create_global_semaphore(mesh, cores, 0),
            ttnn.max_pool2d(image, 1, 32, 32, 32, (2, 2), (2, 2), (0, 0), (1, 1)),
            ttnn.upsample(ttnn.reshape(image, (1, 32, 32, 32)), 2),
        ]
        pause()
        mesh.clear_program_cache()
        pause()
    """
    job = host.start(*host.mock_job(source, "n300"))
    moments = []
    for _ in range(2):
        buffers = host.json("buffers", job.hear()["pid"])["buffers"]
        moments.append({(each["kind"], each["address"]): each["role"] for each in buffers})
        job.resume()
    before, after = moments
    assert after == {place: role for place, role in before.items() if role != "program_cache"}
    assert {kind for (kind, _), role in before.items() if role == "program_cache"} >= {"dram", "l1_small"}
    assert set(after.values()) == {"tensor", "other"}
