"""What ERDDAP, the Spotter archive, PO.DAAC and the Climate Data Store answer, on made-up data."""

import base64
import io
import json
import operator
import re
import zipfile
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import unquote

import numpy as np
import pandas as pd
import xarray as xr

from tests.io.fetch.server import Reply

SECRET = "s3cret-of-the-test"
COMPARISONS = {">=": operator.ge, "<=": operator.le, "<": operator.lt, ">": operator.gt}


def netcdf(dataset, **options):
    # Through a file, because an image made in memory ends in padding that can be cut off unharmed.
    with NamedTemporaryFile(suffix=".nc") as file:
        dataset.to_netcdf(file.name, engine="netcdf4", **options)
        return Path(file.name).read_bytes()


def drifter(name, lon, lat, start, end, step="6h", **columns):
    """A track that moves 0.04° east a day."""
    time = pd.date_range(start, end, freq=step)
    lons = (lon + 0.04 * ((time - time[0]) / pd.Timedelta("1D")) + 180) % 360 - 180
    return pd.DataFrame({"ID": name, "time": time, "longitude": lons.round(5), "latitude": lat, **columns})


def erddap(table):
    units = {"time": "UTC", "drogue_lost_date": "UTC", "longitude": "degrees_east", "latitude": "degrees_north"}

    def answer(call):
        if call.path != "/gdp/erddap/tabledap/drifter_6hour_qc.csv":
            return Reply(b'Error {\n code=404;\n message="Not Found: Currently unknown datasetID";\n}\n', 404)
        if re.search("[<>,]", call.query):
            return Reply(b"Invalid character found in the request target", 400)
        columns, *constraints = map(unquote, call.query.split("&"))
        rows = table
        for constraint in constraints:
            name, sign, value = re.fullmatch(r"(\w+)([<>]=?)(.+)", constraint).groups()
            limit = pd.Timestamp(value).tz_localize(None) if name == "time" else float(value)
            rows = rows[COMPARISONS[sign](rows[name], limit)]
        if rows.empty:
            words = b"Not Found: Your query produced no matching results. (nRows = 0)"
            return Reply(b'Error {\n code=404;\n message="' + words + b'";\n}\n', 404)
        names = columns.split(",")
        body = rows[names].to_csv(index=False, header=False, date_format="%Y-%m-%dT%H:%M:%SZ")
        return Reply(f"{columns}\n{','.join(units.get(name, '') for name in names)}\n{body}".encode())

    return answer


def gdp_table():
    """One drifter of each drogue state in the Gulf Stream, none there in March, and one that crosses 180°."""
    tracks = [
        ("300234060000001", -70, "2010-01-20", "2010-02-10", None),
        ("300234060000002", -68, "2010-01-20", "2010-02-10", "2010-02-01"),
        ("000234060000003", -66, "2010-04-01", "2010-04-10", "1970-01-01"),
        ("300234060000004", 179.8, "2010-01-01", "2010-01-11", None),
    ]
    table = pd.concat(
        drifter(name, lon, 30.0, start, end, ve=0.04, vn=0.0, drogue_lost_date=lost)
        for name, lon, start, end, lost in tracks
    )
    return table.assign(drogue_lost_date=pd.to_datetime(table["drogue_lost_date"]))


def spotter_archive():
    tracks = [
        drifter("SPOT-0164", -40, 40.0, "2021-03-30 17:01:19", "2021-04-03", "1h"),
        drifter("SPOT-0200", 150, -20.0, "2021-03-30 00:11:00", "2021-04-03", "1h"),
        drifter("SPOT-010349", -0.05, 50.0, "2021-04-01 00:31:00", "2021-04-04", "1h"),
    ]
    fixes = pd.concat(tracks).assign(significantWaveHeight=2.0)
    variables = {name: ("index", fixes[name].to_numpy()) for name in fixes if name != "ID"}
    variables["rowsize"] = ("trajectory", list(map(len, tracks)), {"sample_dimension": "trajectory"})
    return xr.Dataset(variables, {"trajectory": [track["ID"][0] for track in tracks]})


def oscar_day(day):
    """The real layout on a 4° grid: u is the day of the month and v the longitude, in hundredths."""
    lon, lat = np.arange(0.0, 360, 4), np.arange(-88.0, 89, 4)
    ones = np.ones((1, lon.size, lat.size))
    values = {"u": ones * day.day / 100, "v": ones * lon[:, None] / 100, "ug": ones * 0.5, "vg": ones * 0}
    clock = {"units": "days since 1990-1-1", "calendar": "julian"}
    coords = {
        "time": ("time", [(day - pd.Timestamp("1990-01-01")).days], clock),
        "lon": ("longitude", lon, {"units": "degrees_east"}),
        "lat": ("latitude", lat, {"units": "degrees_north"}),
    }
    dims = ("time", "longitude", "latitude")
    grid = xr.Dataset({name: (dims, value, {"units": "m s-1"}) for name, value in values.items()}, coords)
    return netcdf(grid, encoding={name: {"_FillValue": -999.0} for name in values})


def podaac(call):
    """Takes a token, or sends the client through a login page that takes a password and sets a cookie."""
    if call.path == "/login":
        if call.headers.get("Authorization") != "Basic " + base64.b64encode(f"ada:{SECRET}".encode()).decode():
            return Reply(status=401)
        return Reply(status=302, headers={"Location": call.query, "Set-Cookie": "session=open; Path=/"})
    if call.headers.get("Authorization") != f"Bearer {SECRET}" and call.headers.get("Cookie") != "session=open":
        return Reply(status=302, headers={"Location": f"/login?{call.path}"})
    found = re.fullmatch(r".*/OSCAR_L4_OC_FINAL_V2.0/oscar_currents_final_(\d{8}).nc", call.path)
    return Reply(oscar_day(pd.Timestamp(found[1]))) if found else Reply(status=404)


def era5_grid(order, cell):
    """The present layout: u10 is the hour of the day and v10 the longitude."""
    north, west, south, east = order["area"]
    lon, lat = np.arange(west, east + cell / 2, cell), np.arange(north, south - cell / 2, -cell)
    month = f"{order['year'][0]}-{order['month'][0]}"
    time = pd.to_datetime([f"{month}-{day} {hour}" for day in order["day"] for hour in order["time"]])
    ones = np.ones((time.size, lat.size, lon.size), "float32")
    values = {"u10": ones * time.hour.to_numpy("float32")[:, None, None], "v10": ones * lon.astype("float32")}
    dims, attrs = ("valid_time", "latitude", "longitude"), {"units": "m s**-1", "standard_name": "unknown"}
    coords = {"valid_time": time, "latitude": lat, "longitude": lon, "number": 0}
    coords["expver"] = ("valid_time", ["0001"] * time.size)
    return xr.Dataset({name: (dims, value, attrs) for name, value in values.items()}, coords)


def zipped(grid):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, kind in zip(grid, ("instant", "accum"), strict=True):
            archive.writestr(f"data_stream-oper_stepType-{kind}.nc", netcdf(grid[[name]]))
    return buffer.getvalue()


class DataStore:
    """The part of the Climate Data Store's protocol that the real cdsapi client goes through."""

    def __init__(self, url):
        self.url, self.orders, self.file = url, [], b""
        self.cell, self.pack, self.half, self.licensed = 1.0, netcdf, False, True
        # The HTTP status of each coming poll, and the jobs that the store has dropped.
        self.polls, self.dropped = [], set()

    def __call__(self, call):
        if call.path.endswith("/messages"):
            return self._json({"messages": []})
        if call.path == "/file":
            return Reply(self.file, half=self.half)
        if (token := call.headers.get("PRIVATE-TOKEN")) != SECRET:
            return self._json({"title": "Authentication failed", "detail": f"no such token: {token}"}, 401)
        jobs = f"{self.url}/api/retrieve/v1/jobs"
        if call.path.endswith("/processes/reanalysis-era5-single-levels/execution"):
            if not self.licensed:
                return self._json({"title": "required licences not accepted"}, 403)
            self.orders.append(json.loads(call.body)["inputs"])
            self.file = self.pack(era5_grid(self.orders[-1], self.cell))
            return self._json({"links": [{"rel": "monitor", "href": f"{jobs}/{len(self.orders)}"}]})
        if not (found := re.search(r"/jobs/(\d+)", call.path)):
            return self._json({})
        if found[1] in self.dropped:
            return self._json({"title": "job not found"}, 404)
        if call.path.endswith("/results"):
            return self._json({"asset": {"value": {"href": f"{self.url}/file", "file:size": len(self.file)}}})
        state, status = ("accepted", self.polls.pop(0)) if self.polls else ("successful", 200)
        return self._json({"status": state, "links": [{"rel": "self", "href": f"{jobs}/{found[1]}"}]}, status)

    def _json(self, content, status=200):
        return Reply(json.dumps(content).encode(), status, {"Content-Type": "application/json"})
