"""Memory failures that the allocator never hears of. Each is recorded once, at the job's line."""

CONVOLUTION = """
    from kit import *
    mesh = ttnn.open_device(device_id=0, l1_small_size=65536)
    n, c, h, w, d = (8, 2048, 16, 48, 20) if "dilated" in sys.argv else (1, 512, 32, 32, 1)
    if "held" in sys.argv:
        scratch = allocator(mesh)(64 * 1290 * KIB, "l1")  # scratch
    x = ttnn.empty((n, h, w, c), ttnn.bfloat16, ttnn.ROW_MAJOR_LAYOUT, mesh)
    ttnn.conv2d(  # convolves
        input_tensor=x, weight_tensor=ttnn.zeros((c, c, 3, 3), dtype=ttnn.bfloat16), device=mesh,
        in_channels=c, out_channels=c, batch_size=n, input_height=h, input_width=w, kernel_size=(3, 3),
        stride=(1, 1), padding=(d, d), dilation=(d, d),
    )
"""


def the_failure(host, mark, *job, **options):
    (failure,) = host.record(*job, status=1, **options)["failures"]
    assert (failure["kind"], failure["count"], failure["site"]["line"]) == ("l1", 1, host.line(mark))
    return failure


def lines(things):
    return [each["site"]["line"] for each in things]


def test_a_convolution_that_no_slicing_fits(host):
    failure = the_failure(host, "convolves", CONVOLUTION, "dilated")
    assert (failure["verdict"], failure["holders"]) == ("l1_refused", [])
    assert f"Available L1: {failure['free_bytes_per_bank']} bytes" in failure["message"]


def test_a_convolution_beside_a_tensor_that_holds_l1(host):
    assert lines(the_failure(host, "convolves", CONVOLUTION, "held")["holders"]) == [host.line("scratch")]
    assert host.record(CONVOLUTION)["failures"] == []


def test_a_norm_that_checks_l1_itself(host):
    source = """
        from kit import *
        mesh = open_mesh()
        x = ttnn.empty((32, 2048), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)
        held = allocator(mesh)(64 * int(sys.argv[1]) * KIB, "l1")  # held
        ttnn.rms_norm(x)  # norm
    """
    failure = the_failure(host, "norm", source, 1248)
    assert (failure["verdict"], failure["op"]) == ("l1_refused", "LayerNormDeviceOperation")
    assert lines(failure["blockers"]) == [host.line("held")]
    assert f"require {failure['requested_bytes_per_bank']} bytes" in failure["message"]
    assert host.record(source, 1244)["failures"] == []


def test_a_clash_inside_a_collective(host):
    source = """
        from kit import *
        ttnn.set_fabric_config(ttnn.FabricConfig.FABRIC_1D)
        mesh = ttnn.open_mesh_device(ttnn.MeshShape(1, 2))  # opens
        part = ttnn.empty((1, 1, 256, 256), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)
        hog = allocator(mesh)(64 * int(sys.argv[1]) * KIB, "l1")  # hog
        ttnn.all_gather(part, dim=3)  # gathers
    """
    failure = the_failure(host, "gathers", source, 1350, board="n300")
    assert (failure["verdict"], failure["op"]) == ("l1_clash", "AllGatherDeviceOperation")
    assert host.line("hog") in lines(failure["blockers"])
    assert f"ends at {failure['program_end']}" in failure["message"]

    report = host.record(source, 2, board="n300")
    places = {(kernel["type"], kernel["site"]["line"]) for kernel in report["kernels"]}
    assert places == {("fabric", host.line("opens")), ("application", host.line("gathers"))}
    (programs,) = filter(None, (pool["program_buffers"] for pool in report["pools"]))
    assert programs["peak_site"]["line"] == host.line("gathers")


def test_a_program_that_is_too_large_for_the_kernel_config_buffer(host):
    source = """
        from kit import *
        mesh = open_mesh(worker_l1_size=ttnn.get_max_worker_l1_unreserved_size() - int(sys.argv[1]))
        parts = [ttnn.empty((32, 32), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh) for _ in range(40)]
        ttnn.concat(parts, 0)  # concatenates
    """
    failure = the_failure(host, "concatenates", source, 256)
    assert failure["verdict"] == "program_too_large"
    assert f"Program size ({failure['requested_bytes_per_bank']})" in failure["message"]
    assert f"buffer ({failure['capacity_bytes_per_bank']})" in failure["message"]
    (advice,) = failure["advice"]
    assert host.record(source, 256 + advice["bytes_per_bank"])["failures"] == []


def test_other_errors_are_left_alone(host):
    source = """
        from kit import *
        mesh = open_mesh()
        x = allocator(mesh)(MIB, "l1")
        errors = []
        for wrong in (lambda: ttnn.matmul(x, x), lambda: ttnn.reshape(x, (3, 5)),
                      lambda: ttnn.concat([x, x], 7),
                      lambda: ttnn.to_memory_config(x, ttnn.L1_HEIGHT_SHARDED_MEMORY_CONFIG)):
            try:
                wrong()
            except Exception as error:
                errors.append(type(error).__name__ + str(error).split("backtrace")[0])
        assert len(errors) == 4
        open(sys.argv[1], "w").write(repr(errors))
    """
    assert host.record(source, "tracked")["failures"] == []
    host.execute(*host.mock_job(source), "plain", env={"TT_ALLOC_TRACKING_ENABLED": "0"})
    assert (host.folder / "tracked").read_text() == (host.folder / "plain").read_text()
