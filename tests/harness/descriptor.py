"""A cluster descriptor of one n150, for `--mock`. Format it with the id that its chip shall have."""

DESCRIPTOR = """
    arch: {{0: wormhole_b0}}
    chips: {{0: [0, 0, 0, 0]}}
    chip_unique_ids: {{0: {chip_id}}}
    chips_with_mmio: [0: 0]
    ethernet_connections: []
    harvesting: {{0: {{noc_translation: true, harvest_mask: 1}}}}
    boards: [[board_id: 0x10001861190302b, board_type: n150, chips: [0]]]
"""
