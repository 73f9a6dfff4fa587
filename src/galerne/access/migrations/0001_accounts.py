"""Users, and their tokens, sessions and sign-in links."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "access_users",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("password_hash", sa.Text),
        sa.Column("grants", sa.JSON, nullable=False),
        sa.Column("disabled", sa.Boolean, nullable=False),
        sa.Column("issuer", sa.Text),
        sa.Column("subject", sa.Text),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("last_sign_in", sa.Double),
        sa.UniqueConstraint("issuer", "subject", name="access_users_identity"),
    )
    op.create_table(
        "access_credentials",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, index=True, unique=True),
        sa.Column("kind", sa.Text, nullable=False, index=True),
        sa.Column("user_key", sa.Text, sa.ForeignKey("access_users.key", ondelete="CASCADE"), index=True),
        sa.Column("machine", sa.BigInteger, index=True),
        sa.Column("label", sa.Text, nullable=False),
        sa.Column("role", sa.Text),
        sa.Column("reveal", sa.Boolean, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("expires", sa.Double),
        sa.Column("horizon", sa.Double),
    )
