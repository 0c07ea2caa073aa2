"""Classes that OceanTracker imports by name, once it has set Numba up."""

from time import perf_counter
from typing import Any

import job
import numpy as np
from numba.core.event import install_timer
from oceantracker.reader._base_structured_reader import _BaseStructuredReader
from oceantracker.reader.GLORYS_reader import GLORYSreader
from oceantracker.shared_info import shared_info
from oceantracker.solver.solver import Solver
from scipy.spatial import KDTree


class NodeReader(GLORYSreader):
    """Takes the nodes as they are. The stock reader averages them to cell corners, which gives another field."""

    def add_hindcast_info(self) -> None:
        super().add_hindcast_info()
        self.info["num_nodes"] = self.info["dims"]["latitude"] * self.info["dims"]["longitude"]

    def read_horizontal_grid_coords(self, grid: dict[str, Any]) -> None:
        axes = (self.dataset.read_variable(name).data for name in ("longitude", "latitude"))
        grid["lon"], grid["lat"] = np.meshgrid(*axes)
        grid["x"] = np.column_stack([grid["lon"].ravel(), grid["lat"].ravel()])

    def build_hori_grid(self, grid: dict[str, Any]) -> None:
        grid["land_mask"] = self.dataset.read_variable("mask").data == 0
        _BaseStructuredReader.build_hori_grid(self, grid)

    def read_triangles(self, grid: dict[str, Any]) -> None:
        _BaseStructuredReader.read_triangles(self, grid)

    def read_file_var_as_4D_nodal_values(self, var_name: str, var_info: Any, nt: Any = None) -> np.ndarray:
        values = np.nan_to_num(self.dataset.read_variable(var_name, nt=nt).data)
        return values.reshape(-1, self.info["num_nodes"], 1, 1)


class TimedSolver(Solver):
    def solve(self) -> None:
        began, compiling = perf_counter(), []
        with install_timer("numba:compiler_lock", compiling.append):
            super().solve()
        stepping = perf_counter() - began - sum(compiling)
        lon, lat, *_ = job.load()
        count, properties = shared_info.run_info.particles_in_buffer, shared_info.class_roles.particle_properties
        ends = np.full((len(lon), 2), np.nan)
        rows = KDTree(np.column_stack([lon, lat])).query(properties["x0"].data[:count, :2], workers=-1)[1]
        ends[rows] = properties["x"].data[:count, :2]
        job.finish(*ends.T, stepping)
