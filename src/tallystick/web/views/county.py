"""A county's pages. The administrator reaches every county's, and can act for it."""

from collections.abc import Sequence
from pathlib import Path

from django.core.paginator import Paginator
from django.http import Http404, HttpResponse

from tallystick.audit.fieldwork import boards, compliance, counties
from tallystick.audit.intake.keeping import Role
from tallystick.election.errors import refuse
from tallystick.election.text import fold
from tallystick.reports.paperwork import OF_COUNTY
from tallystick.web import forms, jobs, standing
from tallystick.web.access import allow
from tallystick.web.accounts import Account
from tallystick.web.site import short_key
from tallystick.web.slips import slips_pdf
from tallystick.web.visit import Visit

CONTAINERS_ON_A_PAGE = 50


@allow("county", "administrator")
def overview(visit: Visit, county: str) -> HttpResponse:
    site, name = visit.site, county_name(visit, county)
    with site.folder.reading() as state:
        values = {"name": name, "status": standing.findings(site, state), "head": state.head}
        if not state.commitment:
            return visit.page("county.html", **values, files=standing.files(site, state, name))
        number = counties.county_number(state, name)
        tasks = boards.tasks(state, number).values()
        return visit.page(
            "county.html",
            **values,
            progress=standing.progress(state, number)[0],
            unit=standing.unit(state),
            by_board=standing.by_board(state, number),
            disputed=[(task, found) for task in tasks if (found := boards.differences(state, task))],
            checks=compliance.compliance(state, number),
            has_codes=bool(_boards(visit, name)),
        )


@allow("county", "administrator", methods="GET POST", uploads=True)
def files(visit: Visit, county: str) -> HttpResponse:
    name = county_name(visit, county)
    take_files(visit, name, ("manifest", "records"))
    with visit.site.folder.reading() as state:
        return visit.page(
            "files.html",
            name=name,
            files=standing.files(visit.site, state, name),
            deliveries=counties.deliveries(state, name),
            frozen=bool(state.commitment),
        )


@allow("county", "administrator", methods="GET POST")
def set_up_boards(visit: Visit, county: str) -> HttpResponse:
    site, name, codes = visit.site, county_name(visit, county), {}
    if visit.posted:
        with visit.trying():
            codes = _change_boards(visit, name)
            if not codes:
                return visit.go("boards", "The boards are saved.", county=county)
    with site.folder.reading() as state:
        plan = boards.arrangement(state, name)
    return visit.page("boards.html", name=name, plan=plan, codes=codes, coded=_boards(visit, name))


@allow("county", "administrator", methods="POST")
def slips(visit: Visit, county: str) -> HttpResponse:
    """The codes come back from the page that showed them, since the server keeps only their hashes."""
    codes = {n: code for n in range(1, boards.MOST_BOARDS + 1) if (code := visit.text(f"code{n}"))}
    return visit.download(
        visit.site.work("", slips_pdf, county_name(visit, county), visit.link("home"), codes), "slips.pdf"
    )


@allow("county", "administrator", methods="GET POST")
def checks(visit: Visit, county: str) -> HttpResponse:
    folder, name = visit.site.folder, county_name(visit, county)
    with folder.reading() as state:
        if not state.commitment:
            return visit.page("checks.html", name=name, checks=None)
        number = counties.county_number(state, name)
    if visit.posted:
        with visit.trying():
            with folder.writing(visit.by) as writer:
                if "voters" in visit.request.POST:
                    voters, cards = (
                        forms.number(visit, field, f"number of {field}") for field in ("voters", "cards")
                    )
                    compliance.record_turnout(
                        writer, number, compliance.Turnout(voters, cards, visit.text("explanation"))
                    )
                else:
                    compliance.record_containers(writer, number, forms.containers(visit))
            return visit.again("The checks are recorded.")
    with folder.reading() as state:
        found = compliance.compliance(state, number)
    page = Paginator(list(found.containers.items()), CONTAINERS_ON_A_PAGE).get_page(
        visit.request.GET.get("page")
    )
    return visit.page("checks.html", name=name, checks=found, page=page)


@allow("county", "administrator")
def paper(visit: Visit, county: str, kind: str) -> HttpResponse:
    name = county_name(visit, county)
    if kind not in OF_COUNTY:
        raise Http404
    with visit.site.folder.reading() as state:
        number = counties.county_number(state, name)
    return visit.download(*visit.site.work("", jobs.pdf, kind, number))


def county_name(visit: Visit, key: str) -> str:
    with visit.site.folder.reading() as state:
        for name in counties.county_names(state):
            if short_key(name) == key:
                return name
    raise Http404


def take_files(visit: Visit, county: str, roles: Sequence[Role]) -> None:
    """Store the files of a posted form, or remove those of one role."""
    if not visit.posted:
        return
    with visit.trying():
        sent = {role: visit.request.FILES.getlist(role) for role in roles}
        uploads = {
            role: [(file.name, Path(file.temporary_file_path())) for file in given]
            for role, given in sent.items()
            if given or visit.text("remove") == role
        }
        if not uploads:
            raise refuse("No file is chosen.", "Choose a file, then send it.")
        visit.site.work(visit.by, jobs.deliver, county, uploads)


def _boards(visit: Visit, county: str) -> dict[int, Account]:
    listed = visit.site.accounts.listed()
    return {a.board: a for a in listed if a.role == "board" and fold(a.county) == fold(county)}


def _change_boards(visit: Visit, county: str) -> dict[int, str]:
    """Returns the codes that were made."""
    accounts, coded = visit.site.accounts, _boards(visit, county)
    with visit.site.folder.writing(visit.by) as writer:
        if "boards" in visit.request.POST:
            count = forms.number(visit, "boards", "number of boards")
            boards.arrange(
                writer,
                county,
                boards.Arrangement(count, bool(visit.text("double")), bool(visit.text("every"))),
            )
        numbers = range(1, boards.arrangement(writer.state, county).boards + 1)
    for number, account in coded.items():
        if number not in numbers or str(number) == visit.text("revoke"):
            accounts.revoke(account.id)
    lacking = set(numbers) - coded.keys() if "boards" in visit.request.POST else set()
    return {
        n: accounts.board_code(county, n) for n in numbers if n in lacking or str(n) == visit.text("renew")
    }
