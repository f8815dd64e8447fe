from fedward_hospital.sources.images.idx import idx_files, read_idx
def read(dataset, shard, report):
    return read_idx(idx_files(sorted(dataset.source.path.iterdir())), dataset.source, shard, report)
