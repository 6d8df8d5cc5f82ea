libitmtop_a_SOURCES += \
	ui/frozen_list.c ui/frozen_list.h \
	ui/header.c ui/header.h \
	ui/key_bar.c ui/key_bar.h \
	ui/prompt.c ui/prompt.h \
	ui/screen.c ui/screen.h \
	ui/session_keys.c ui/session_keys.h \
	ui/terminal.c ui/terminal.h \
	ui/ui.c ui/ui.h
