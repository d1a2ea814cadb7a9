import pytest

from tfresolve.errors import InputError, SourceError
from tfresolve.model import urls


@pytest.mark.parametrize(
    ("written", "recorded", "shown"),
    [
        ("https://me:hunter2@h/a", "https://h/a", "https://h/a"),
        ("https://me:hun/ter2@h/a", "https://h/a", "https://h/a"),
        ("https://hunter2@h/a", "https://h/a", "https://h/a"),
        ("https://me:${WORD}@h/a", "https://me:${WORD}@h/a", "https://h/a"),
        ("https://${ME}:hunter2@h/a", "https://${ME}@h/a", "https://h/a"),
        ("a @ git+ssh://me:hunter2@h/a@v1", "a @ git+ssh://me@h/a@v1", "a @ git+ssh://h/a@v1"),
        ("git+https://h:8443/a@v1", "git+https://h:8443/a@v1", "git+https://h:8443/a@v1"),
        ("https://h/t/hunter2/a", "https://h/a", "https://h/a"),
        ("https://h/t/${WORD}/a", "https://h/t/${WORD}/a", "https://h/a"),
        ("https://h/a?t=hunter2#x=1", "https://h/a?t=hunter2#x=1", "https://h/a?t=****#x=1"),
        ("https://h/a?dl=1&token=hunter2#x", "https://h/a?dl=1#x", "https://h/a?dl=****&token=****#x"),
        ("https://h/a?id=0123456789abcdef", "https://h/a?id=0123456789abcdef", "https://h/a?id=****"),
        ("https://h/a?t=${T}&hunter2", "https://h/a?t=${T}&hunter2", "https://h/a?t=${T}&****"),
    ],
)  # fmt: skip
def test_what_a_lock_and_a_message_keep_of_a_url(written, recorded, shown):
    assert urls.recordable(written) == urls.recordable(recorded) == recorded
    assert urls.without_secrets(f"can't use '{written}', sadly") == f"can't use '{shown}', sadly"


def test_a_variable_in_an_address_is_told_from_one_where_secrets_go():
    url = "https://${B}:${C}@${D}/t/${E}/${F}/a.whl?t=${G}"
    assert urls.secret_variables(url) == ["B", "C", "E", "G"]
    assert urls.variable_address(url) == "https://${D}/${F}"
    sent = urls.with_address(url, {"D": "h:1", "F": "a b"})
    assert sent == "https://${B}:${C}@h:1/t/${E}/a%20b/a.whl?t=${G}"


@pytest.mark.parametrize("value", ["p@ss/w#rd", "p%40ss%2Fw%23rd"])
def test_a_password_is_encoded_once(value):
    url = urls.filled("https://me:${WORD}@h/a", {"WORD": value})
    assert urls.credentials_of(url) == ("me", "p@ss/w#rd")


def test_a_variable_may_hold_a_whole_query_and_must_be_set():
    assert urls.filled("https://h/a?${Q}", {"Q": "a=1&sig=x%2B="}) == "https://h/a?a=1&sig=x%2B="
    with pytest.raises(InputError, match="the variable Q isn't set"):
        urls.filled("https://h/a?${Q}", {"Q": ""})


def test_a_query_is_secret_by_its_name_or_its_length():
    url = "https://h/a?raw=true&private_token=abc&t=0123456789abcdef&key=${KEY}"
    assert urls.secrets_in_query(url) == ["private_token=abc", "t=0123456789abcdef"]


@pytest.mark.parametrize("scheme", ["http", "HTTP", "Http"])
def test_plain_http_is_refused_however_it_is_spelled(scheme):
    url = f"{scheme}://me:hunter2@h/simple"
    with pytest.raises(SourceError, match="is plain HTTP"):
        urls.check_transport(url, ())
    urls.check_transport(url, ["h"])
