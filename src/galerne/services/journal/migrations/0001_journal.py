"""Entries, and what each is about."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "journal_entries",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("kind", sa.Text, nullable=False, index=True),
        sa.Column("revision", sa.BigInteger, index=True, unique=True),
        sa.Column("author", sa.Text, nullable=False, index=True),
        sa.Column("time", sa.Double, nullable=False, index=True),
        sa.Column("words", sa.Text, nullable=False),
        sa.Column("entry", sa.JSON, nullable=False),
    )
    op.create_table(
        "journal_subjects",
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("entry", sa.BigInteger, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "journal_crowds",
        sa.Column("entry", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("bits", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "journal_servers",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, nullable=False, index=True, unique=True),
    )
