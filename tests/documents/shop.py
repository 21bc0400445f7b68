"""A folder's documents, as files and as agent.toml lists them."""

LISTED = '[documents]\ndescription = "Rules of the shop."\n'
ASKS = f"user_input = true\n{LISTED}"  # so that a Bedrock agent keeps its instruction
PAGES = {
    "documents/returns.md": "You can return a lamp within 30 days.",
    "documents/help/delivery.txt": "A parcel arrives in two days.",
}
PDF = b"%PDF-1.7\n\xe2\xe3\xcf\xd3"
BY_ROW = {
    "type": "RECORD_BASED_STRUCTURE_METADATA",
    "recordBasedStructureMetadata": {
        "contentFields": [{"fieldName": "Rule"}],
        "metadataFieldsSpecification": {"fieldsToExclude": [{"fieldName": "Note"}]},
    },
}
