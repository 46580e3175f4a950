"""Runs each libFuzzer target for TTMEM_FUZZ_SECONDS, under AddressSanitizer and UBSan."""

import os
import re

import pytest
import seeds
from harness.host import ROOT
from harness.variant import ADDRESS, ASAN_OPTIONS, FIXED_ADDRESSES

pytestmark = [pytest.mark.full, pytest.mark.timeout(0)]


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "src").rglob("*_fuzz.cpp")))
def test_a_fuzzer_finds_nothing(host, name):
    folder = ADDRESS.build()
    corpus = folder / "corpus" / name  # Kept, so that the next run starts from it.
    corpus.mkdir(parents=True, exist_ok=True)
    seeds.plant(name, host, corpus)
    seconds = os.environ.get("TTMEM_FUZZ_SECONDS", "15")
    options = [f"-max_total_time={seconds}", "-timeout=60", f"-artifact_prefix={folder}/{name}-"]
    env = {"UBSAN_OPTIONS": "print_stacktrace=1", "ASAN_OPTIONS": ASAN_OPTIONS}
    log = host.execute(
        *FIXED_ADDRESSES, folder / "fuzzers" / name, *options, "-print_funcs=0", corpus, env=env
    )
    assert re.search(r"DONE +cov: [1-9]", log.stderr), log.stderr
