"""What models are fed. A card's `input` names a module here, which has

    extract(shard: Shard) -> raw

with one entry for each of `shard.examples`, in that order. It sees no label, and its result is
cached. For most inputs it is the array that the model takes. The input of a `prepared` card has

    transform(raw, model: ModelInfo) -> array

as well, which applies what the federation fitted.
"""
