"""GPX, KML and workbooks give the tracks that a plain table gives."""

import datetime
import zipfile

import openpyxl
import pandas as pd
import pytest

from driftnet import InputError, open_tracks

FIXES = pd.DataFrame(
    {
        "id": ["300234060000001"] * 3 + ["Bouée 2"] * 3,
        "time": pd.to_datetime(["2024-03-01 18:00", "2024-03-02 00:00", "2024-03-02 06:00"] * 2),
        "lon": [-5.0, -4.95, -4.9, -6.0, -5.9, -5.85],
        "lat": [48.0, 48.01, 48.02, 47.5, 47.5, 47.6],
    }
)
TRACKS = [(name, list(fixes.itertuples())) for name, fixes in FIXES.groupby("id")]


def assert_same(path, **options):
    pd.testing.assert_frame_equal(open_tracks(path, **options)[list(FIXES)], open_tracks(FIXES))


def each(template, fixes):
    return "".join(template.format(f=fix, when=f"{fix.time:%Y-%m-%dT%H:%M:%SZ}") for fix in fixes)


def gpx():
    point = '<trkseg><trkpt lat="{f.lat}" lon="{f.lon}"><ele>0</ele><time>{when}</time></trkpt></trkseg>'
    tracks = "".join(f"<trk><name>{name}</name>{each(point, fixes)}</trk>" for name, fixes in TRACKS)
    return f'<gpx xmlns="http://www.topografix.com/GPX/1/1"><wpt lat="1" lon="2"/>{tracks}</gpx>'


def kml(body):
    spaces = 'xmlns="http://www.opengis.net/kml/2.2" xmlns:gx="http://www.google.com/kml/ext/2.2"'
    return f"<kml {spaces}><Document>{''.join(body(*track) for track in TRACKS)}</Document></kml>"


def kml_track(name, fixes):
    points = each("<when>{when}</when>", fixes) + each("<gx:coord>{f.lon} {f.lat} 0</gx:coord>", fixes)
    return f"<Placemark><name>{name}</name><gx:Track>{points}</gx:Track></Placemark>"


def kml_folder(name, fixes):
    stamp, place = "<TimeStamp><when>{when}</when></TimeStamp>", "<coordinates>\n{f.lon}, {f.lat},0 </coordinates>"
    marks = each(f"<Placemark><name>{{f.Index}}</name>{stamp}<Point>{place}</Point></Placemark>", fixes)
    return f"<Folder><name>{name}</name>{marks}</Folder>"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
@pytest.mark.parametrize(("name", "text"), [("a.GPX", gpx()), ("a.kml", kml(kml_track)), ("a.kml", kml(kml_folder))])
def test_gpx_and_kml(tmp_path, name, text, encoding):
    (tmp_path / name).write_text(f'<?xml version="1.0" encoding="{encoding}"?>\r\n{text}', encoding)
    assert_same(tmp_path)


def test_kmz(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.kmz", "w") as archive:
        archive.writestr("doc.kml", kml(kml_track))
    assert_same(tmp_path / "a.kmz")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("cut.gpx", gpx()[:-40], "cut short"),
        ("cut.kmz", "PK\x03\x04", "cut short"),
        ("cut.xlsx", "PK\x03\x04", "damaged"),
        ("route.gpx", '<gpx><rte><rtept lat="1" lon="2"/></rte></gpx>', "no point in it has a time"),
        ("short.kml", kml(kml_track).replace("<when>2024-03-01T18:00:00Z</when>", ""), "2 times and 3 positions"),
    ],
)
def test_a_file_without_whole_tracks_is_refused(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text, "utf-8")
    with pytest.raises(InputError, match=cause):
        open_tracks(tmp_path / name)


def workbook(path, sheets):
    book = openpyxl.Workbook()
    book.active.append(["Notes: longitude and latitude are WGS84"])
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_sheet_with_a_title_numeric_ids_and_times_that_excel_blurred(tmp_path):
    rows = [[], ["Deployment, March"], [None, "Buoy ID", "Time (UTC)", "Longitude\n(°E)", "Latitude\n(°N)"]]
    for fix in FIXES.itertuples():
        time = fix.time - pd.Timedelta(milliseconds=2 * (fix.Index == 0))
        rows.append([None, int(fix.id) if fix.id.isdigit() else fix.id, time.to_pydatetime(), fix.lon, fix.lat])
    workbook(tmp_path / "a.xlsx", {"Data": rows})
    (tmp_path / "~$a.xlsx").write_bytes(b"\x05owner")
    assert_same(tmp_path)


def test_a_sheet_for_each_buoy_with_the_date_and_the_time_apart(tmp_path):
    header = ["Date", "Time", "Lon", "Lat"]
    sheets = {name: [header, *([f.time.date(), f.time.time(), f.lon, f.lat] for f in fixes)] for name, fixes in TRACKS}
    assert_same(workbook(tmp_path / "a.xlsx", sheets))
    sheets["Ship"] = [["Time", "Lon", "Lat"], [datetime.datetime(2024, 3, 1, 5), 0, 0]]
    with pytest.raises(InputError, match="different columns"):
        open_tracks(workbook(tmp_path / "a.xlsx", sheets))


def test_text_that_is_named_like_a_workbook(tmp_path):
    FIXES.to_csv(tmp_path / "log.xls", sep="\t", index=False)
    assert_same(tmp_path / "log.xls")
