"""Source readers. Each turns files into one whole shard, before any split between hospitals.

A reader is `read(dataset: DatasetSpec, shard: ShardWriter, report: LoadReport) -> Description`,
named by its spec in `fedward.spec.sources`. It is deterministic. It may look at the data set's
split and partition: a named, column or date split is the reader's to apply, by giving each patient
a split, and a column to partition by is the reader's to keep as an attribute.
"""
