"""Finds the signs of videos, and writes them to a table or an ELAN file."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from handshape.annotation.selection import Selection
from handshape.config.settings import Settings
from handshape.corrections.model import Corrections
from handshape.corrections.track_cache import TrackCache
from handshape.errors import HandshapeError
from handshape.media import open_media
from handshape.results.track import Track
from handshape.signs.analysis import find_signs
from handshape.signs.dictionary import SignDictionary, load_default_dictionary
from handshape.signs.model import Sign
from handshape.signs.table import is_sign_table, write_sign_table
from handshape.storage.files import check_output
from handshape_app.batch.jobs import BatchJob, JobContext, build_track
from handshape_app.batch.runner import BatchRunner
from handshape_app.batch.sources import find_sources
from handshape_app.console import print_message

NO_DICTIONARY = "none"


def load_dictionaries(names: Sequence[str] | None, settings: Settings) -> SignDictionary:
    """Return the union of the dictionaries that `--dictionary` names, or the default one."""
    if names is None:
        return load_default_dictionary(settings)
    dictionaries = [SignDictionary.load(name, settings) for name in names if name != NO_DICTIONARY]
    entries = chain.from_iterable(dictionary.entries for dictionary in dictionaries)
    return SignDictionary(tuple(entries), settings.models.embedder.digest)


def build_cached_track(job: BatchJob, context: JobContext) -> Track:
    """Return the result of `build_track`, through the track cache that the window also uses."""
    if not job.source.is_file():
        open_media(job.source)  # raises the error that names the cause
    corrections = job.corrections or Corrections().with_settings(context.settings)
    cache = TrackCache(job.source, corrections.apply_to(context.settings), corrections.signer)
    if (track := cache.load(corrections.pins)) is None:
        media = open_media(job.source)
        track = build_track(job, context, media)
        if len(track) == len(media.times) and not media.damaged:  # a damaged video must warn at every run
            cache.save(track)
    return track


def check_csv_suffix(output_path: Path, alternatives: str = "") -> None:
    if output_path.suffix.lower() != ".csv":
        raise HandshapeError(f"{output_path}: the output's name must end in .csv{alternatives}")


def analyze_video(job: BatchJob, context: JobContext) -> list[Sign]:
    """Return a video's signs. They are looked up by the caller, so that no dictionary travels to a worker."""
    return find_signs(build_cached_track(job, context))


def look_up_signs(signs: Sequence[Sign], dictionary: SignDictionary) -> list[Sign]:
    return [replace(sign, matches=dictionary.look_up(sign.template)) for sign in signs]


def write_csv(
    inputs: Sequence[Path], output_path: Path, dictionary: SignDictionary, overwrite: bool, runner: BatchRunner
) -> int:
    """Write one table, unless every input fails. Return the exit status."""
    check_csv_suffix(output_path, " or .eaf")
    check_output(output_path, is_sign_table, overwrite)
    sources_by_input = [find_sources(path) for path in inputs]
    sources, success_count = list(chain.from_iterable(sources_by_input)), 0

    def iter_files() -> Iterator[tuple[Path, list[Sign]]]:
        nonlocal success_count
        for job, result in results:
            if result.value is not None:
                success_count += 1
                if not result.value:
                    print_message(f"{job.display_path}: no sign was found")
                yield job.display_path, look_up_signs(result.value, dictionary)

    with closing(runner.run_in_order(analyze_video, runner.make_jobs(sources))) as results:
        if first := next(files := iter_files(), None):
            write_sign_table(output_path, chain([first], files), overwrite=overwrite)
    return int(success_count < len(sources) or not all(sources_by_input))


def _write_suggestions(dictionary: SignDictionary, selection: Selection, job: BatchJob, context: JobContext) -> None:
    from handshape.annotation.sign_suggestions import write_sign_suggestions
    from handshape.annotation.suggestions import check_suggestion_target

    media = open_media(job.source)
    check_suggestion_target(job.target, job.source, selection)  # refuses before the slow tracking
    track = build_cached_track(job, context)
    write_sign_suggestions(track, media, find_signs(track, dictionary), job.target, selection)


def write_eaf(
    inputs: Sequence[Path], output_path: Path, dictionary: SignDictionary, selection: Selection, runner: BatchRunner
) -> int:
    """Add one video's signs to a new or existing ELAN file. Return the exit status."""
    sources = [source for path in inputs for source in find_sources(path)]
    if len(sources) != 1:
        raise HandshapeError(f"an .eaf file takes one input, not {len(sources)}")
    jobs = [job._replace(target=output_path) for job in runner.make_jobs(sources)]
    results = list(runner.run(partial(_write_suggestions, dictionary, selection), jobs))
    return int(not results or results[0][1].failed)
