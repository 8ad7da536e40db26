"""Data files and documents, read as people save them and kept as Parquet."""

from dbstar_profiling.files.load import FileTable, LoadedFiles, load_files
from dbstar_profiling.files.options import FileOptions, ReadOptions

__all__ = ["FileOptions", "FileTable", "LoadedFiles", "ReadOptions", "load_files"]
