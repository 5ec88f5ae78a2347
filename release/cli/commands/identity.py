"""Make the key and certificate with which a party proves who it is to `run`.

Writes NAME.key and NAME.crt in the current folder. Keep NAME.key to yourself.
Send NAME.crt to your partner, and compare its fingerprint by phone.

To replace an identity, keep its name and add --renew: your account of epsilon goes by that name.

Given a .crt file in place of a name, prints that certificate's fingerprint.
"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="your organisation's name, or a .crt file to look at")
    parser.add_argument(
        "--days", type=_days, default=730, metavar="N", help="days until it expires (default: %(default)s)"
    )
    parser.add_argument(
        "--renew", action="store_true", help="set the old key and certificate aside, and keep the account"
    )


def run(args: argparse.Namespace) -> None:
    from mpc.net.identity import Certificate, create_identity, renew_identity

    if args.name.lower().endswith(".crt"):
        certificate = Certificate.load(args.name)
    else:
        identity = (renew_identity if args.renew else create_identity)(args.name, days=args.days)
        certificate = identity.certificate
        print(f"Wrote {identity.key_path}: keep it to yourself.")
        print(f"Wrote {certificate.path}: send it to your partner.")
        _mention_accounts(identity.key_path.with_suffix(".account"))
    print(f"{certificate.path} is valid until {certificate.parsed.not_valid_after_utc:%Y-%m-%d}.")
    print(f"Its fingerprint, to compare by phone:\n\n    {certificate.fingerprint}")


def _mention_accounts(own: Path) -> None:
    if own.exists():
        print(f"It keeps the account in {own}.")
        return
    for other in sorted(own.parent.glob("*.account")):
        print(f"If it replaces the identity of {other}, rename that file to {own} before any run.")


def _days(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 36_500:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 36500")
    return int(text)
