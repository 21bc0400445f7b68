"""The embedding models that AWS documents for a knowledge base."""

from typing import NamedTuple


class Embedding(NamedTuple):
    dimensions: int
    regions: str


_COHERE = Embedding(
    1024,
    """ap-northeast-1 ap-south-1 ap-southeast-1 ap-southeast-2 ca-central-1 eu-central-1 eu-west-1 eu-west-2
    eu-west-3 sa-east-1 us-east-1 us-west-2""",
)
DEFAULT_EMBEDDING = "amazon.titan-embed-text-v2:0"
EMBEDDINGS = {
    DEFAULT_EMBEDDING: Embedding(
        1024,
        """ap-northeast-1 ap-northeast-2 ap-northeast-3 ap-south-1 ap-south-2 ap-southeast-2 ca-central-1
        eu-central-1 eu-central-2 eu-north-1 eu-south-1 eu-south-2 eu-west-1 eu-west-2 eu-west-3 sa-east-1
        us-east-1 us-east-2 us-gov-east-1 us-gov-west-1 us-west-2""",
    ),
    "cohere.embed-multilingual-v3": _COHERE,
    "cohere.embed-english-v3": _COHERE,
    "amazon.titan-embed-text-v1": Embedding(1536, "ap-northeast-1 eu-central-1 us-east-1 us-west-2"),
}


def count_dimensions(model: str) -> int:
    """Every other model that AWS lists has as many as the default."""
    return EMBEDDINGS.get(model, EMBEDDINGS[DEFAULT_EMBEDDING]).dimensions
