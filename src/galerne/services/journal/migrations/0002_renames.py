"""The renames of servers."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "journal_renames",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("entry", sa.BigInteger, primary_key=True),
        sa.Column("former", sa.Text, nullable=False),
    )
