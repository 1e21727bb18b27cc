"""What each published table and column means, for the card and the Croissant metadata."""

TABLES = {
    "nodes": "One row for each node, with its observed label and features.",
    "edges": "Each observed undirected edge once.",
    "vocabulary": "The word or name of each feature.",
    "public_split": "The splits that came with the source.",
    "links": "Node pairs held out for link prediction.",
    "reviews": "Which words of the vocabulary each review used, with no order of words and no ids.",
    "noise_features": "The features of each node that a stage changed, as they were before.",
    "noise_edges": "Each edge that a stage added or removed.",
    "noise_labels": "Each label that a stage changed, as it was before.",
    "noise_reviews": "Each product that a simulated fraudster reviewed.",
}

_COLUMNS = {
    "node_id": "The node's number, from 0.",
    "key": "The node's name in the source.",
    "label": "The class number, or -1 if unknown. As observed on train and val nodes, else true.",
    "split": "train, val, test or none.",
    "feature_index": "Feature numbers, from 0.",
    "feature_value": "The value of each feature in feature_index. All others are 0.",
    "source": "The smaller node number.",
    "target": "The larger node number.",
    "word": "The feature's word or name.",
    "is_edge": "True for an edge of the clean graph, false for a pair that is not linked.",
    "stage": "The number of a stage of noise or cleaning, from 0 in the order applied.",
    "cause": "The name of the stage.",
    "weight": "The edge's weight, above 0; 0 for a pair that is not linked.",
    "old_weight": "The edge's weight before the stage; 0 for an added edge.",
    "account": "The number of a simulated fraudster's account, from 0 in each stage.",
    "added": "True if the stage added the edge, false if it removed it.",
    "old_label": "The label before the stage.",
}


def column_meaning(name: str) -> str:
    if name.startswith("split_"):
        return f"As split, in the source's split number {name.removeprefix('split_')}."
    return _COLUMNS[name]
