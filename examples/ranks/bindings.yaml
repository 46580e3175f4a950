# For tt-run: each rank has a mesh of its own.
mesh_graph_desc_path: examples/ranks/meshes.textproto
rank_bindings:
  - {rank: 0, mesh_id: 0, mesh_host_rank: 0}
  - {rank: 1, mesh_id: 1, mesh_host_rank: 0}
