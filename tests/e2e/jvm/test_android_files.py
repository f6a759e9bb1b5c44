"""Android's binary XML and resource table in `read-artifact`, `diff` and `review`."""
from xml.etree import ElementTree

import pytest

from diff_inputs import write_pair, zipped
from java_inputs import compile_resources
from packages import write

ANDROID = "{http://schemas.android.com/apk/res/android}"
MANIFEST = "AndroidManifest.xml"
RESOURCES = {
    "res/values/values.xml": """<resources><string name="title">Notes &amp; more</string>
        <dimen name="gap">1.5dp</dimen>
        <string-array name="hosts"><item>a.test</item><item>@string/title</item></string-array>
        </resources>""",
    "res/values-de/values.xml": '<resources><string name="title">Notizen für 😀</string></resources>',
}
SMS = '<uses-permission android:name="android.permission.READ_SMS"/>'
NETWORK = """<network-security-config><domain-config cleartextTrafficPermitted="true">
    <domain>old.test</domain>
    </domain-config><debug-overrides><trust-anchors><certificates src="user"/></trust-anchors>
    </debug-overrides>
    </network-security-config>"""


def manifest(asks="", settings="", components=""):
    return f"""<manifest xmlns:android="{ANDROID[1:-1]}" package="org.notes" android:versionCode="7">
        <uses-sdk android:minSdkVersion="28"/>{asks}
        <application android:label="@string/title" {settings}>
          <service android:name=".Sync" android:exported="false"><intent-filter/></service>{components}
        </application></manifest>"""


def app(**parts):
    return compile_resources(manifest(**parts), RESOURCES)


@pytest.fixture(scope="module")
def plain():
    return app()


@pytest.fixture
def findings(rea, tmp_path, plain):
    def run(new, old=plain):
        answer = rea.ok("diff", *write_pair(tmp_path, old, new, zipped, ".apk"))
        found = answer["evidence"]["normalized_result"]["findings"]
        return {each["kind"]: (each["level"], [value for fact in each["quoted"].get("facts", [])
                                               for value in fact["values"]])
                for each in found}
    return run


def test_a_manifest_is_read_as_xml_with_the_names_of_resources(rea, plain, tmp_path):
    apk = write(tmp_path / "notes.apk", zipped(plain))
    text = rea.ok("read-artifact", apk, MANIFEST)["normalized_result"]["content"]
    root = ElementTree.fromstring(text)
    assert (root.get("package"), root.get(ANDROID + "versionCode")) == ("org.notes", "7")
    assert root.find("application").get(ANDROID + "label") == "@string/title"
    assert root.find("application/service").get(ANDROID + "exported") == "false"
    piece = rea.ok("read-artifact", apk, MANIFEST, "--offset", 50, "--length", 20)
    assert piece["normalized_result"]["content"] == text[50:70]
    stored = rea.ok("read-artifact", apk, MANIFEST, "--encoding", "hex")
    assert stored["normalized_result"]["content"] == plain[MANIFEST].hex()


def test_the_resource_table_is_read_as_lines(rea, plain, tmp_path):
    table = write(tmp_path / "resources.arsc", plain["resources.arsc"])
    text = rea.ok("read-artifact", table)["normalized_result"]["content"]
    assert {line.split(" ", 1)[1] for line in text.splitlines()} == {
        'string/title = "Notes & more"', 'string/title [de] = "Notizen für 😀"', "dimen/gap = 1.5dp",
        'array/hosts = {"a.test", @string/title}'}


def test_a_damaged_manifest_is_read_as_far_as_it_goes(rea, plain, findings, tmp_path):
    cut = plain | {MANIFEST: plain[MANIFEST][:-130]}
    record = rea.ok("read-artifact", write(tmp_path / "cut.apk", zipped(cut)), MANIFEST)
    assert "<application" in record["normalized_result"]["content"]
    assert any("stops short" in each for each in record["limitations"])
    assert "not_examined" in findings(cut)


def test_what_an_update_asks_for_and_exposes(rea, findings, tmp_path):
    new = app(asks=SMS + '<uses-permission android:name="android.permission.VIBRATE"/>',
              settings='android:debuggable="true" android:usesCleartextTraffic="true"',
              components='<receiver android:name=".Wake"><intent-filter/></receiver>'
                         '<provider android:name=".Own" '
                         'android:authorities="own"/>')
    expected = {"dangerous_permission": ("high", ["android.permission.READ_SMS"]),
                "android_setting": ("high", ["cleartext traffic", "debuggable"]),
                "exported_component": ("medium", ["receiver org.notes.Wake"]),
                "permission": ("medium", ["android.permission.VIBRATE"])}
    assert findings(new).items() >= expected.items()
    review = rea.ok("review", write(tmp_path / "new.apk", zipped(new)))
    reported = review.get("evidence", review)["normalized_result"]["findings"]
    assert {each["kind"]: each["level"] for each in reported} == {
        kind: level for kind, (level, _) in expected.items()}


def test_giving_up_a_permission_is_only_a_change(findings, plain):
    assert list(findings(plain, old=app(asks=SMS))) == ["data"]


def test_an_attribute_is_known_by_its_number(findings):
    new = app(settings='android:debuggable="true"')
    new[MANIFEST] = new[MANIFEST].replace("debuggable".encode("utf-16-le"), "decoration".encode("utf-16-le"))
    assert findings(new)["android_setting"] == ("high", ["debuggable"])


def test_a_network_configuration_can_allow_cleartext(findings):
    new = compile_resources(manifest(), RESOURCES | {"res/xml/net.xml": NETWORK})
    assert findings(new)["android_setting"] == ("high", ["cleartext traffic to old.test"])


def test_a_library_s_manifest_is_text(findings):
    found = findings({MANIFEST: manifest(asks=SMS)}, old={MANIFEST: manifest()})
    assert found["dangerous_permission"] == ("high", ["android.permission.READ_SMS"])


def test_bytes_that_the_text_leaves_out_are_not_noise(findings, plain):
    assert findings(plain | {MANIFEST: plain[MANIFEST] + b"\0hidden"}) != {}
