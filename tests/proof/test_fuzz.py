"""Runs each libFuzzer target for TTMEM_FUZZ_SECONDS, under AddressSanitizer and UBSan."""

import os
import re

import pytest
from harness.host import ROOT
from harness.variant import FIXED_ADDRESSES, build_variant

pytestmark = [pytest.mark.full, pytest.mark.timeout(0)]


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "src").rglob("*_fuzz.cpp")))
def test_a_fuzzer_finds_nothing(host, name):
    folder = build_variant("fuzz", "-fsanitize=fuzzer-no-link,address,undefined", name, "-DTTMEM_FUZZERS=ON")
    corpus = folder / "corpus" / name  # Kept, so that the next run starts from it.
    corpus.mkdir(parents=True, exist_ok=True)
    seconds = os.environ.get("TTMEM_FUZZ_SECONDS", "15")
    options = [f"-max_total_time={seconds}", "-timeout=30", f"-artifact_prefix={folder}/{name}-"]
    log = host.execute(*FIXED_ADDRESSES, folder / "fuzzers" / name, *options, corpus).stderr
    assert re.search(r"DONE +cov: [1-9]", log), log
