"""The outbox, the inbox, dead letters, and the stream used without NATS."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "bus_outbox",
        sa.Column("position", serial, primary_key=True),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("topic", sa.Text, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "bus_inbox",
        sa.Column("key", sa.String(32), primary_key=True),
        sa.Column("time", sa.Double, nullable=False, index=True),
    )
    op.create_table(
        "bus_consumers",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("sequence", sa.BigInteger, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("shift", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "bus_dead_letters",
        sa.Column("id", serial, primary_key=True),
        sa.Column("consumer", sa.Text, nullable=False),
        sa.Column("topic", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("event_id", sa.Text, nullable=False),
        sa.Column("sequence", sa.BigInteger, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("about", sa.JSON, nullable=False),
        sa.Column("payload", sa.Text),
        sa.Column("replay", sa.Boolean, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "bus_stream",
        sa.Column("sequence", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("topic", sa.Text, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("payload", sa.Text, nullable=False),
    )
    op.create_table(
        "bus_cursors",
        sa.Column("consumer", sa.Text, primary_key=True),
        sa.Column("topics", sa.JSON, nullable=False),
        sa.Column("sequence", sa.BigInteger, nullable=False),
    )
