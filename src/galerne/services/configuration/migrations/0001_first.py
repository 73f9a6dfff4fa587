"""Revisions, layers and their history, and what makes no revision."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "configuration_revisions",
        sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("time", sa.Text, nullable=False),
        sa.Column("message", sa.Text, nullable=False),
        sa.Column("selectors", sa.Text, nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("shared", sa.Boolean, nullable=False),
        sa.Column("written", sa.BigInteger, nullable=False),
        sa.Column("changed", sa.BigInteger, nullable=False),
        sa.Column("servers", sa.LargeBinary, nullable=False),
    )
    op.create_index("configuration_revisions_by_author", "configuration_revisions", ["author", "revision"])
    op.create_index("configuration_revisions_by_shared", "configuration_revisions", ["shared", "revision"])
    op.create_index("configuration_revisions_by_time", "configuration_revisions", ["time"])
    op.create_table(
        "configuration_layers",
        sa.Column("uid", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("body", sa.LargeBinary),
    )
    op.create_index("configuration_layers_by_key", "configuration_layers", ["key", "revision"])
    op.create_index("configuration_layers_by_revision", "configuration_layers", ["revision"])
    op.create_table(
        "configuration_heads",
        sa.Column("uid", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
    )
    op.create_index("configuration_heads_by_kind", "configuration_heads", ["kind"])
    op.create_table(
        "configuration_touched",
        sa.Column("variable", sa.Text, primary_key=True),
        sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False),
    )
    op.create_index("configuration_touched_by_revision", "configuration_touched", ["revision"])
    op.create_table(
        "configuration_versions",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("xml", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "configuration_facts",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
    )
    op.create_table(
        "configuration_reports",
        sa.Column("uid", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("time", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
    )
    op.create_table(
        "configuration_deliveries",
        sa.Column("uid", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("time", sa.Text, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("etag", sa.Text, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("detail", sa.Text, nullable=False),
    )
    op.create_table(
        "configuration_drafts",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("uid", sa.BigInteger, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("base_revision", sa.BigInteger, nullable=False),
        sa.Column("time", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
    )
    op.create_index("configuration_drafts_by_author", "configuration_drafts", ["author", "uid"])
    op.create_table(
        "configuration_sequences",
        sa.Column("server_id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("sequence", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "configuration_held",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("time", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("operation", sa.Text, nullable=False),
    )
