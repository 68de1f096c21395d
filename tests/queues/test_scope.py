import os

import pytest

from samehand import addresses
from samehand.errors import ArchiveError
from samehand.queues.scope import Scope

CLUSTER = "http://127.0.0.1:9200"
ELSEWHERE = ["http://127.0.0.1:9201/a", "http://127.0.0.1:92001/a", f"{CLUSTER}@127.0.0.1:9201/a", f"{CLUSTER}/../a"]


@pytest.fixture(autouse=True)
def _no_login(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(addresses, "_typed_logins", {})


def served(scope, archives):
    def serves(archive):
        try:
            scope.require(archive)
        except ArchiveError:
            return False
        return True

    return list(filter(serves, archives))


@pytest.mark.parametrize(("only", "own"), [(CLUSTER, ""), (None, f"{CLUSTER}/own"), (f"{CLUSTER}/", ELSEWHERE[0])])
def test_password_goes_only_to_the_cluster_that_the_worker_was_given(only, own):
    os.environ.update(SAMEHAND_USER="me", SAMEHAND_PASSWORD="hush", SAMEHAND_ARCHIVE=own)
    assert served(Scope.of(only), [f"{CLUSTER}/letters", *ELSEWHERE]) == [f"{CLUSTER}/letters"]


@pytest.mark.parametrize("own", ["", "a-folder"])
def test_worker_with_a_password_and_no_cluster_serves_only_folders_and_names_the_fix(own, tmp_path):
    archives = [str(tmp_path), f"{CLUSTER}/letters", "HTTPS://127.0.0.1/a"]
    assert served(Scope.of(None), archives) == archives
    os.environ.update(SAMEHAND_USER="me", SAMEHAND_PASSWORD="hush", SAMEHAND_ARCHIVE=own)
    assert served(Scope.of(None), archives) == [str(tmp_path)]
    with pytest.raises(ArchiveError, match="--only"):
        Scope.of(None).require(archives[1])


@pytest.mark.parametrize("variable", ["SAMEHAND_API_KEY", "SAMEHAND_AWS_REGION", "SAMEHAND_CLIENT_CERT"])
def test_other_credentials_are_guarded_as_a_password_is(variable):
    os.environ[variable] = "hush"
    assert served(Scope.of(None), ELSEWHERE) == []


def test_login_typed_in_the_address_is_handed_to_the_workers_processes():
    assert Scope.of("http://me:hush@127.0.0.1:9200").within == CLUSTER
    assert (os.environ["SAMEHAND_USER"], os.environ["SAMEHAND_PASSWORD"]) == ("me", "hush")


def test_folder_holds_only_what_lies_in_it(tmp_path):
    inside, outside = ["a", "a/b"], ["ab", "a/../b"]
    archives = [*(str(tmp_path / name) for name in inside + outside), f"{CLUSTER}/letters"]
    assert served(Scope.of(str(tmp_path / "a")), archives) == archives[:2]
