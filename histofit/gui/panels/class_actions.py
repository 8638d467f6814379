"""What can be done from the table of classes: naming them, merging them, and mending a spoilt picture."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QTableWidget, QTableWidgetItem

from histofit.counting.settings import Counting, advice
from histofit.gui.state.session import ADVISING, Session
from histofit.gui.widgets.basic import Panel, row, tool
from histofit.memo import Latest

#: A class whose fraction could be off by less than this needs no mending.
WIDE_RANGE = 0.05
MENDS = {"denoise": "Noise mixes the classes: denoise", "flatten": "The light is uneven: flatten"}


class ClassActions(Panel):
    def __init__(self, session: Session, table: QTableWidget) -> None:
        super().__init__("paper")
        self._session, self._table, self._asked = session, table, Latest()
        self._advice: tuple[str, ...] = ()
        self.merge = tool("Merge", "Make one class of those that are selected", self._merge, "link")
        self.mends = {
            name: tool(
                text,
                Counting.options()[name].help,
                partial(session.change, "counting", **{name: "auto"}),
                "link",
            )
            for name, text in MENDS.items()
        }
        self.setLayout(row(*self.mends.values(), self.merge))
        table.setEditTriggers(
            QTableWidget.EditTrigger.DoubleClicked | QTableWidget.EditTrigger.EditKeyPressed
        )
        table.itemChanged.connect(self._rename)
        table.itemSelectionChanged.connect(self._refresh)
        session.analysed.connect(self._refresh)

    def _refresh(self) -> None:
        session, image, counting = self._session, self._session.image, self._session.settings.counting
        ranges = session.analysis.classes.ranges if session.analysis else ()
        doubtful = image is not None and any(high - low > WIDE_RANGE for low, high in ranges)
        if image and doubtful and self._asked.is_new(image, counting.channel, counting.ignore):
            self._advice = ()
            session.start(ADVISING, partial(advice, image, counting), self._take_advice, lambda _: None)
        offers = [name for name in self._advice if doubtful and not getattr(counting, name)]
        for name, mend in self.mends.items():
            mend.setVisible(name in offers[-1:])
        self.merge.setVisible(len(self._selected) > 1)

    def _take_advice(self, names: tuple[str, ...]) -> None:
        self._advice = () if self._session.scheduler.busy(ADVISING) else names
        self._refresh()

    @property
    def _selected(self) -> set[int]:
        return {index.row() for index in self._table.selectedIndexes()}

    def _rename(self, item: QTableWidgetItem) -> None:
        names = dict(enumerate(self._session.settings.thresholds.names)) | {item.row(): item.text().strip()}
        self._session.change("thresholds", names=[names.get(index, "") for index in range(max(names) + 1)])

    def _merge(self) -> None:
        """The classes between them go in too, as a class is one range. The lowest gives its name."""
        if analysis := self._session.analysis:
            first, last, cuts = min(self._selected), max(self._selected), analysis.classes.thresholds
            rule = self._session.settings.thresholds
            names = rule.names[: first + 1] + rule.names[last + 1 :]
            self._table.clearSelection()
            merged = replace(rule, method="manual", values=cuts[:first] + cuts[last:], names=names)
            self._session.use(self._session.settings.using(merged))
