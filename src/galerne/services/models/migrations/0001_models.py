"""Files, versions, updates, and the definitions last heard of."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    for name in ("models_files", "models_versions"):
        op.create_table(
            name,
            sa.Column("digest", sa.String(64), primary_key=True),
            sa.Column("content", sa.LargeBinary, nullable=False),
        )
    op.create_table(
        "models_updates",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("components", sa.Text, nullable=False),
    )
    op.create_table(
        "models_definitions",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("models", sa.Text, nullable=False),
    )
