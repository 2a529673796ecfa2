"""Searches a corpus for signs: among the tokens of its ELAN files, or else in its videos."""

import os
from collections import defaultdict
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from handshape.annotation.corpus_index import CorpusIndex, find_corpus_directory
from handshape.annotation.selection import Selection
from handshape.annotation.sign_records import SignRecord
from handshape.annotation.sign_search import compile_gloss_pattern
from handshape.errors import HandshapeError
from handshape.signs.analysis import SignAnalyzer
from handshape.signs.model import Sign
from handshape.signs.search import compute_sign_distances, search_track
from handshape.signs.search_table import HitRow, is_search_table, write_search_table
from handshape.storage.files import check_output
from handshape_app.batch.jobs import BatchJob, JobContext, Task
from handshape_app.batch.runner import BatchRunner
from handshape_app.batch.sign_tokens import describe_tokens, make_token_job
from handshape_app.batch.signs import build_cached_track, check_csv_suffix, load_dictionaries, look_up_signs
from handshape_app.batch.sources import find_sources
from handshape_app.console import print_message, report_error

FILTERED_HIT_FACTOR = 5  # more occurrences are described when other criteria will remove some


class SearchQuery(NamedTuple):
    """The options of `handshape search`. An empty criterion matches every sign."""

    clip: Path | None
    clip_seconds: float | None
    gloss: str
    handshape: str
    location: str
    feature: str
    signer: str
    includes_suggestions: bool
    limit: int | None
    dictionary_names: list[str] | None

    @property
    def has_label_criteria(self) -> bool:
        return any((self.gloss, self.handshape, self.feature, self.signer))


def _describe_example(seconds: float | None, job: BatchJob, context: JobContext) -> Sign:
    track = build_cached_track(job, context)
    analyzer = SignAnalyzer(track)
    if seconds is None:
        sign = analyzer.describe_interval(range(len(track)))
    else:
        sign = next((sign for sign in analyzer.find_signs() if sign.start_time <= seconds < sign.end_time), None)
    if sign is None:
        raise HandshapeError(f"{job.display_path}: shows no sign" + ("" if seconds is None else f" at {seconds} s"))
    return sign


def _analyze_video(
    example: Sign | None, count: int, job: BatchJob, context: JobContext
) -> list[tuple[Sign, float | None]]:
    """Return the `count` best occurrences of `example` with their distances, or else every sign."""
    track = build_cached_track(job, context)
    analyzer = SignAnalyzer(track)
    if example is None:
        return [(sign, None) for sign in analyzer.find_signs()]
    hits = search_track(analyzer, example, count)
    return [(sign, hit.distance) for hit in hits if (sign := analyzer.describe_stroke(hit.stroke))]


def _make_token_row(record: SignRecord) -> HitRow:
    return HitRow(
        file=record.path,
        start_ms=record.start,
        end_ms=record.end,
        gloss=record.gloss,
        signer=record.participant,
        dominant_hand=record.dominant if record.labels else "",
        handshapes=tuple(record.get_handshapes()),
        is_annotation=True,
    )


def _analyze_tokens(example: Sign | None, job: BatchJob, context: JobContext) -> dict[str, tuple[float | None, str]]:
    """Return each token's distance from `example`, and its location, by the token's id."""
    pairs = list(describe_tokens(build_cached_track(job, context), job.payload))
    signs = [sign for _, sign in pairs]
    distances = compute_sign_distances(example, signs).tolist() if example else [None] * len(pairs)
    return {token.id: (distance, sign.location) for (token, sign), distance in zip(pairs, distances, strict=True)}


def _open_corpus(path: Path) -> CorpusIndex:
    """Index an ELAN file, or those under a directory, and print why any cannot be read."""
    if path.is_dir():
        corpus = CorpusIndex.open(path)
    else:
        corpus = CorpusIndex(find_corpus_directory(path), [])
        corpus.update_file(path)
    for problem in corpus.problems:
        print_message(problem)
    return corpus


def _search_tokens(
    corpus: CorpusIndex, query: SearchQuery, example: Sign | None, runner: BatchRunner
) -> tuple[list[HitRow] | None, bool]:
    """Return the hits, or None if no file could be searched, and whether every file was."""
    if len(corpus.problems) == len(corpus.files):
        return None, False
    records = corpus.search(query.gloss, query.handshape, query.feature, query.signer, query.includes_suggestions)
    if not (records and (example or query.location)):
        return list(map(_make_token_row, records)), not corpus.problems
    groups, jobs, job_records = defaultdict(list), [], []
    for record in records:
        groups[record.path, record.participant].append(record)
    failure_count = 0
    for (path, participant), group in groups.items():
        try:
            if job := make_token_job(path, Selection(participant or None), runner):
                ids = {record.id for record in group}
                tokens = [token for token in job.payload.tokens if token.id in ids]
                jobs.append(job._replace(payload=job.payload._replace(tokens=tokens)))
                job_records.append(group)
        except Exception as error:
            report_error(error, path)
            failure_count += 1
    task: Task[dict[str, tuple[float | None, str]]] = partial(_analyze_tokens, example)
    rows = []
    for group, (_, result) in zip(job_records, runner.run_in_order(task, jobs), strict=True):
        failure_count += result.failed
        for record in group:
            if result.value and record.id in result.value:
                distance, location = result.value[record.id]
                rows.append(_make_token_row(record)._replace(distance=distance, location=location))
    return None if failure_count == len(groups) else rows, not (failure_count or corpus.problems)


def _search_videos(
    path: Path, query: SearchQuery, example: Sign | None, runner: BatchRunner
) -> tuple[list[HitRow] | None, bool]:
    """Like `_search_tokens`, by the model's analysis of the videos."""
    settings = runner.options.settings
    if query.feature or query.signer:
        raise HandshapeError(f"{path}: has no annotated signs, which --feature and --signer need")
    handshape = query.handshape and settings.resolve_label(query.handshape)
    if handshape and handshape not in settings.classifier.shapes:
        raise HandshapeError(f"no shape is called {query.handshape!r}; `handshape shapes` lists them")
    gloss, matches_gloss = query.gloss.strip(), compile_gloss_pattern(query.gloss)
    dictionary = load_dictionaries(query.dictionary_names if gloss or query.dictionary_names else [], settings)
    if gloss and not any(map(matches_gloss, dictionary.glosses)):
        raise HandshapeError(f"{path}: has no annotated signs, and the dictionary has no gloss {query.gloss!r}")
    sources = find_sources(path)
    count = (query.limit or 0) * (FILTERED_HIT_FACTOR if gloss or handshape or query.location else 1)
    task: Task[list[tuple[Sign, float | None]]] = partial(_analyze_video, example, count)
    rows, success_count = [], 0
    with closing(runner.run_in_order(task, runner.make_jobs(sources))) as results:
        for job, result in results:
            success_count += not result.failed
            pairs = result.value or []
            for sign, (_, distance) in zip(look_up_signs([sign for sign, _ in pairs], dictionary), pairs, strict=True):
                row = HitRow.from_sign(job.display_path, sign, distance)
                if (not gloss or (row.gloss and matches_gloss(row.gloss))) and handshape in ("", *row.handshapes):
                    rows.append(row._replace(distance=sign.matches[0].distance) if gloss and not example else row)
    return rows if success_count else None, 0 < len(sources) == success_count


def search_corpus(path: Path, query: SearchQuery, output_path: Path, overwrite: bool, runner: BatchRunner) -> int:
    """Write the hits, unless no file can be searched. Return the exit status."""
    if not (query.clip or query.location or query.has_label_criteria):
        raise HandshapeError("give a criterion: --like, --gloss, --handshape, --location, --feature or --signer")
    if query.clip_seconds is not None and not query.clip:
        raise HandshapeError("--at needs --like")
    if not os.path.exists(path):
        raise HandshapeError(f"{path}: does not exist")
    check_csv_suffix(output_path)
    check_output(output_path, is_search_table, overwrite)
    example = None
    if query.clip:
        results = list(runner.run(partial(_describe_example, query.clip_seconds), runner.make_jobs([query.clip])))
        if not results or (example := results[0][1].value) is None:
            return 1
    is_eaf = path.suffix.lower() == ".eaf"
    # An example alone is sought in the whole of each video, annotated or not.
    needs_index = is_eaf or (path.is_dir() and (query.has_label_criteria or not example))
    corpus = _open_corpus(path) if needs_index else None
    if corpus is not None and (is_eaf or corpus.search()):
        rows, is_complete = _search_tokens(corpus, query, example, runner)
    else:
        rows, is_complete = _search_videos(path, query, example, runner)
        is_complete &= corpus is None or not corpus.problems
    if rows is None:
        return 1
    rows = sorted((row for row in rows if query.location in ("", row.location)), key=lambda row: row.distance or 0)
    write_search_table(output_path, rows[: query.limit])
    print_message(f"{len(rows[: query.limit])} hits")
    return int(not is_complete)
