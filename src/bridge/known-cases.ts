/** The protocol's request cases up to 1.12. One that we do not serve is "not supported"; any other is unreadable. */
export const KNOWN_CASES: ReadonlySet<string> = new Set(
  `permissionsStatus requestPostEventPermission daemonStatus daemonStop appleScriptProbe
  browserStatus browserConnect browserDisconnect browserExecute
  captureScreen captureWindow captureFrontmost captureArea detectElements desktopObservation inspectAccessibilityTree
  click type typeActions scroll hotkey swipe drag moveMouse setValue performAction waitForElement
  targetedHotkey targetedClick targetedTypeActions targetedScroll
  listWindows getFocusedWindow focusWindow moveWindow resizeWindow setWindowBounds closeWindow minimizeWindow
  maximizeWindow backgroundCloseWindow
  listApplications findApplication getFrontmostApplication isApplicationRunning launchApplication quitApplication
  activateApplication hideApplication unhideApplication hideOtherApplications showAllApplications
  launchApplicationWithOptions relaunchApplicationWithOptions
  listMenus listFrontmostMenus clickMenuItem clickMenuItemByName clickMenuExtra listMenuExtras menuExtraOpenMenuFrame
  listMenuBarItems clickMenuBarItemNamed clickMenuBarItemIndex
  listDockItems findDockItem isDockHidden launchDockItem rightClickDockItem hideDock showDock
  dialogFindActive dialogListElements dialogClickButton dialogEnterText dialogHandleFile dialogDismiss
  backgroundDialogClickButton`.split(/\s+/),
);
